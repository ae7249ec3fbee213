"""TLS, on an HBase that requires it and client certificates, and whose Kerberos only logs in."""

import shutil
import subprocess

import pytest

from harness.secured import Relay, SecuredHBase, changed, lister, write_and_read

WITHOUT_CERTIFICATE = {"tls_cert": None, "tls_key": None}


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    options = ["--tls", "--kerberos", "authentication"]
    with SecuredHBase(tmp_path_factory.mktemp("hbase"), *options).in_use() as running:
        yield running


@pytest.fixture(scope="module")
def foreign(tmp_path_factory):
    """A folder with a certificate that the cluster's authority did not sign, and its key."""
    folder = tmp_path_factory.mktemp("foreign")
    for line in [
        "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -noenc -subj /CN=localhost"
        " -out cert.pem -keyout key.pem",
        "pkey -in key.pem -aes128 -passout pass:phrase -out locked.pem",
    ]:
        subprocess.run(["openssl", *line.split()], cwd=folder, check=True, capture_output=True)
    return folder


def test_the_engine_works_once_its_certificate_is_right(cluster, foreign, new_server, tmp_path):
    authority = tmp_path / "ca.pem"
    shutil.copy(foreign / "cert.pem", authority)
    server = new_server(hbase_uri=changed(cluster.uri, tls_ca=authority))
    with server.connect("mysql") as db:
        assert "certificate is not accepted" in db.error("CREATE TABLE t (id INT) ENGINE=HBASE")[1]
    shutil.copy(cluster.secrets / "ca.pem", authority)
    write_and_read(server).close()


def test_it_hides_the_calls(cluster):
    with Relay(cluster.rpc_uri) as relay:
        assert "default" in lister(relay.uri).run().output
    assert relay.sent.startswith(b"\x16\x03")
    assert b"HBas" not in relay.sent


@pytest.mark.parametrize("address", ["uri", "rpc_uri"])
def test_the_server_s_certificate_is_checked(cluster, foreign, address):
    uri = getattr(cluster, address)
    for authority in foreign / "cert.pem", None:
        assert "certificate is not accepted" in lister(changed(uri, tls_ca=authority)).refusal()
    by_number = changed(uri, server_principal="hbase/localhost").replace("_HOST", "localhost")
    by_number = by_number.replace("//localhost", "//127.0.0.1")
    assert "use a name that the certificate has" in lister(by_number).refusal()


def test_a_cluster_without_tls_gets_no_call(cluster, hbase):
    with Relay(changed(hbase.rpc_uri, tls_ca=cluster.secrets / "ca.pem")) as relay:
        assert "TLS" in lister(relay.uri).refusal("--timeout=2")
    assert relay.sent
    assert b"HBas" not in relay.sent


def test_less_protection_than_was_asked_for_is_refused(cluster):
    for asked in "integrity", "privacy", None:
        complaint = lister(changed(cluster.uri, protection=asked)).refusal()
        assert f"offers authentication and not {asked or 'privacy'}" in complaint


def test_each_mistake_is_named(cluster, foreign):
    cert, key = foreign / "cert.pem", foreign / "key.pem"
    for parameters, complaint in [
        (WITHOUT_CERTIFICATE | {"tls_ca": None}, "requires TLS"),
        (WITHOUT_CERTIFICATE, "tls_cert"),
        ({"tls_cert": cert, "tls_key": key}, "tls_cert"),
        ({"tls_key": key}, "the key of tls_cert"),
        ({"tls_cert": cert, "tls_key": foreign / "locked.pem"}, "no passphrase"),
        ({"tls_ca": foreign / "absent"}, "No such file"),
        ({"tls_ca": key}, "as tls_ca"),
    ]:
        errors = lister(changed(cluster.rpc_uri, **parameters)).refusal("--timeout=2")
        assert complaint in errors, parameters
        assert key.read_text().splitlines()[1] not in errors
