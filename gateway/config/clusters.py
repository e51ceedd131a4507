"""The settings of a `kubernetes` target."""

from .fields import SecretRef, Section


class Cluster(Section):
    kubeconfig: SecretRef | None = None
    # The service account of the pod that Counterseal runs in.
    in_cluster: bool = False

    def check_cluster(self) -> None:
        if (self.kubeconfig is None) != self.in_cluster:
            raise ValueError("give exactly one of kubeconfig: {secret: NAME} and in_cluster: true")
