"""The settings of a `kubernetes` target."""

from .contracts import Contract
from .fields import CLASSES, SecretRef, Section

_READS = ("get", "list", "logs")


class Cluster(Section):
    kubeconfig: SecretRef | None = None
    # The service account of the pod that Counterseal runs in.
    in_cluster: bool = False

    def check_cluster(self) -> None:
        if (self.kubeconfig is None) != self.in_cluster:
            raise ValueError("give exactly one of kubeconfig: {secret: NAME} and in_cluster: true")
        contracts: dict[str, Contract] = getattr(self, "tools", {})
        for name, contract in contracts.items():
            classes = ("read",) if name in _READS else CLASSES[3 if name == "delete" else 1 :]
            if contract.declared().get("class", classes[0]) not in classes:
                raise ValueError(f"the class of {name} must be {' or '.join(classes)}")
