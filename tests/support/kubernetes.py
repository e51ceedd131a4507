"""A throw-away Kubernetes API server on loopback. It has no nodes, so no pod ever starts."""

import base64
import json
import signal
import ssl
from contextlib import suppress

import httpx2
import trustme

from .processes import Process
from .programs import require
from .servers import Service
from .waiting import free_port, is_listening

# Both may do anything. The server records which of them wrote.
TOKENS = {"counterseal": "gateway-token-7f3a9c1e5b", "colleague": "colleague-token-2d8b6e4f0a"}
# They may do nothing but what a test binds to `limited`.
LIMITED_TOKEN = "limited-token-9e1c7a3d5f"
CONTROLLERS = "namespace,garbagecollector,deployment,replicaset,serviceaccount"


def encoded(text):
    return base64.b64encode(text.encode()).decode()


class Kubernetes(Service):
    stop_signal = signal.SIGKILL

    def __init__(self):
        etcd, server, manager = map(require, ("etcd", "kube-apiserver", "kube-controller-manager"))
        super().__init__()
        self.url, self.authority = f"https://127.0.0.1:{self.port}", trustme.CA()
        self.ca = self.authority.cert_pem.bytes().decode()
        self.certificate = self.authority.issue_cert("127.0.0.1")
        self.certificate.private_key_and_cert_chain_pem.write_to_path(self.folder / "server.pem")
        self.certificate.private_key_pem.write_to_path(self.folder / "accounts.pem")
        users = [f"{token},{name},{name},system:masters" for name, token in TOKENS.items()]
        for name, text in {
            "ca.pem": self.ca,
            "tokens.csv": "\n".join([*users, f"{LIMITED_TOKEN},limited,limited"]),
            "kubeconfig": self.kubeconfig({"token": TOKENS["colleague"]}),
        }.items():
            (self.folder / name).write_text(text)
        self.http = httpx2.Client(
            base_url=self.url,
            verify=ssl.create_default_context(cadata=self.ca),
            headers={"Authorization": f"Bearer {TOKENS['colleague']}", "User-Agent": "colleague"},
            trust_env=False,
            timeout=60,
        )
        port = free_port()
        store, peer = f"http://127.0.0.1:{port}", f"http://127.0.0.1:{free_port()}"
        self.etcd = self._process(
            etcd,
            f"--data-dir=etcd --listen-client-urls={store} --advertise-client-urls={store} "
            f"--listen-peer-urls={peer} --initial-advertise-peer-urls={peer} "
            f"--initial-cluster=default={peer} --unsafe-no-fsync",
            lambda: is_listening(port),
        )
        self.process = self._process(
            server,
            f"--etcd-servers={store} --secure-port={self.port} --bind-address=127.0.0.1 "
            "--advertise-address=127.0.0.1 --endpoint-reconciler-type=none --cert-dir=. "
            "--tls-cert-file=server.pem --tls-private-key-file=server.pem --client-ca-file=ca.pem "
            "--token-auth-file=tokens.csv --authorization-mode=RBAC "
            "--service-cluster-ip-range=10.96.0.0/16 --service-account-issuer=https://127.0.0.1 "
            "--service-account-key-file=accounts.pem "
            "--service-account-signing-key-file=accounts.pem",
            self._is_ready,
        )
        self.manager = self._process(
            manager,
            "--kubeconfig=kubeconfig --secure-port=0 --bind-address=127.0.0.1 "
            f"--leader-elect=false --controllers={CONTROLLERS}",
            None,
        )

    def kubeconfig(self, user=None, **cluster):
        at = {"server": self.url, "certificate-authority-data": encoded(self.ca), **cluster}
        return json.dumps(
            {
                "apiVersion": "v1",
                "kind": "Config",
                "current-context": "test",
                "contexts": [{"name": "test", "context": {"cluster": "test", "user": "test"}}],
                "clusters": [{"name": "test", "cluster": at}],
                "users": [{"name": "test", "user": user or {"token": TOKENS["counterseal"]}}],
            }
        )

    def start(self):
        try:
            for process in (self.etcd, self.process, self.manager):
                process.start()
        except BaseException:
            self.close()
            raise
        return self

    def stop(self):
        self.http.close()
        for process in (self.manager, self.process, self.etcd):
            process.kill()

    def read(self, path):
        """None if there is no such object."""
        response = self.http.get(path)
        return None if response.status_code == 404 else response.raise_for_status().json()

    def create(self, collection, content):
        response = self.http.post(collection, json=content)
        assert response.status_code == 201, response.text
        return response.json()

    def patch(self, path, patch):
        headers = {"Content-Type": "application/merge-patch+json"}
        response = self.http.patch(path, content=json.dumps(patch), headers=headers)
        assert response.status_code == 200, response.text
        return response.json()

    def delete(self, path):
        self.http.delete(path).raise_for_status()

    def _process(self, program, flags, ready):
        log = self.folder / f"{program.rpartition('/')[2]}.log"
        return Process([program, *flags.split()], log, ready=ready, cwd=self.folder)

    def _is_ready(self):
        with suppress(httpx2.TransportError):
            return self.http.get("/readyz").status_code == 200
        return False
