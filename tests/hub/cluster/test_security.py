"""Getting in to NATS, and being told why not."""

from concurrent.futures import ThreadPoolExecutor

from tests.hub.cluster.credentials import certificate, operator_and_user
from tests.hub.cluster.lone import PASSWORD, LoneNats
from tests.support.hubs import Hub
from tests.support.nats import SECRET, free_network
from tests.support.peers import bodies


def carries_mail(cluster):
    ann = cluster.start().script("ann")
    ann.send("ann", "hello")
    return bodies(ann.inbox()) == ["hello"]


def refusals(new_cluster, server, *settings):
    hubs = [new_cluster(1, {"cluster.timeout": 3} | each, server).hubs[0] for each in settings]
    with ThreadPoolExecutor() as threads:
        return [each["error_message"] for each in threads.map(Hub.launch, hubs)]


def test_tls_with_a_client_certificate_and_a_password(new_cluster, scratch):
    network = free_network()
    (cert, key), (ours, our_key), (other, _) = (
        certificate(scratch / name, f"{network}1") for name in ("server", "client", "other")
    )
    tls = f'tls {{ cert_file: "{cert}", key_file: "{key}", ca_file: "{ours}", verify: true }}'
    with LoneNats(scratch / "nats", PASSWORD, tls, network=network) as server:
        url = server.url.replace("nats:", "tls:")
        right = {"cluster.url": url, "cluster.tls_ca": cert}
        right |= {"cluster.tls_cert": ours, "cluster.tls_key": our_key}
        with new_cluster(1, right, server) as cluster:
            assert carries_mail(cluster)
        password, authority, missing, anonymous = said = refusals(
            *(new_cluster, server),
            right | {"cluster.url": url.replace(SECRET, "a-wrong-guess")},
            right | {"cluster.tls_ca": other},
            right | {"cluster.tls_key": scratch / "absent.key"},
            right | {"cluster.tls_cert": "", "cluster.tls_key": ""},
        )
    assert "Authorization Violation" in password
    assert "certificate verify failed" in authority
    assert "absent.key as `cluster.tls_key`: No such file" in missing
    assert "certificate" in anonymous
    assert not any(secret in str(said) for secret in (SECRET, "a-wrong-guess"))


def test_a_credentials_file(new_cluster, scratch):
    lines, credentials = operator_and_user(scratch)
    (empty := scratch / "empty.creds").touch()
    with LoneNats(scratch / "nats", *lines) as server:
        right = {"cluster.url": f"nats://{server.address}:4222", "cluster.credentials": credentials}
        with new_cluster(1, right, server) as cluster:
            assert carries_mail(cluster)
        (said,) = refusals(new_cluster, server, right | {"cluster.credentials": empty})
    assert "empty.creds as `cluster.credentials`: it has no" in said
