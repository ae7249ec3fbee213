"""Many, slow and broken clients; TLS; starting and stopping."""

import contextlib
import resource
import signal
import socket
import ssl
import struct
import subprocess

import pytest

from harness import waiting
from harness.hbase_command import HBaseCommand
from harness.scripts import listening_hosts
from sandbox.gateway import BINARY_CALL, HOST, module, request

CALL = BINARY_CALL.to_bytes(4) + b"\0\0\0\1x\0\0\0\0"


def get(table, row="a"):
    return request("getRow", tableName=table, row=row)


def is_served(client, table):
    client.sendall(get(table))
    return b"f:q" in client.recv(1000)


def rest_of(client):
    received = bytearray()
    with contextlib.suppress(ConnectionResetError):
        while piece := client.recv(1 << 20):
            received += piece
    return bytes(received)


def test_it_listens_on_loopback(gateway):
    assert listening_hosts(gateway.process.pid) == {HOST}


def test_idle_clients_take_no_thread_and_little_memory(new_gateway, table):
    _, most_files = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (most_files, most_files))
    gateway = new_gateway("--threads=4")
    with contextlib.ExitStack() as stack:
        clients = [stack.enter_context(gateway.socket()) for _ in range(3000)]
        assert is_served(stack.enter_context(gateway.socket()), table)
        assert is_served(clients[0], table)
        assert gateway.status("Threads") < 12


def test_requests_may_come_in_pieces_or_together(gateway, table):
    with gateway.socket() as client:
        client.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        for byte in get(table):
            client.sendall(bytes([byte]))
        client.sendall(get(table, "b") * 200)
        client.shutdown(socket.SHUT_WR)
        assert rest_of(client).count(b"f:q") == 201


BAD_REQUESTS = {
    "a large string": (CALL + b"\x0b\0\1\x7f\0\0\0", b"--max-message"),
    "a large frame": (b"\x7f\0\0\0" + CALL, b"--max-message"),
    "a wrong frame": (b"\0\0\0\x10" + CALL + b"\0" * 3, b"another size"),
    "many elements": (CALL + b"\x0f\0\1\x0c\x7f\xff\xff\xff", b"1000000 elements"),
    "deep nesting": (CALL + b"\x0c\0\1" * 100_000, b"more than 16 deep"),
    "an unknown type": (CALL + b"\x63\0\1", b"no known type"),
    "HTTP": (b"POST / HTTP/1.1\r\n\r\n", b""),
    "SASL": (b"\1\0\0\0\5PLAIN", b""),
}


@pytest.mark.parametrize("case", BAD_REQUESTS)
def test_a_bad_request_ends_only_its_connection(gateway, table, case):
    sent, cause = BAD_REQUESTS[case]
    with gateway.socket() as bystander, gateway.socket() as client:
        client.sendall(sent)
        assert cause in rest_of(client)
        assert is_served(bystander, table)


def test_a_client_hears_that_its_batch_is_too_large(new_gateway, table):
    own = new_gateway("--max-message=10000").connect().table(table)
    with pytest.raises(module("thriftpy2.thrift").TApplicationException) as caught:
        own.put("large", {"f:q": "v" * 5_000_000})
    assert b"--max-message" in caught.value.message


def test_clients_that_stall_hold_no_worker(new_gateway, table):
    gateway = new_gateway("--threads=1")
    gateway.connect().table(table).put("large", {"f:q": "v" * 5_000_000})
    with gateway.socket() as mute, gateway.socket() as deaf, gateway.socket() as client:
        mute.sendall(get(table)[:-3])
        deaf.sendall(get(table, "large") * 10)
        deaf.recv(1)
        assert is_served(client, table)
        deaf.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
        deaf.close()
        assert is_served(client, table)


def test_unfinished_requests_cannot_fill_the_memory(new_gateway, table):
    gateway, size = new_gateway(), 15 << 20
    with contextlib.ExitStack() as stack:
        modest = stack.enter_context(gateway.socket())
        modest.sendall(get(table)[:-1])
        for _ in range(36):
            with contextlib.suppress(ConnectionError):
                hoarder = stack.enter_context(gateway.socket())
                hoarder.sendall(CALL + b"\x0b\0\1" + size.to_bytes(4) + bytes(size))
        waiting.until(lambda: "kept the most" in gateway.log.read_text(), "one is cut off")
        modest.sendall(b"\0")
        assert b"f:q" in modest.recv(1000)


def test_limits_on_connections_and_silence(new_gateway, table):
    gateway = new_gateway("--max-connections=1", "--idle-timeout=3")
    with gateway.socket() as first, gateway.socket() as second:
        assert rest_of(second) == rest_of(first) == b""
    assert "--max-connections" in gateway.log.read_text()
    with gateway.socket() as third:
        assert is_served(third, table)


def test_sigterm_lets_a_call_that_has_begun_end(new_gateway, table):
    gateway = new_gateway()
    with gateway.socket() as idle, gateway.socket() as busy:
        assert is_served(idle, table)
        busy.sendall(get(table) + get(table)[:-3])
        assert b"f:q" in busy.recv(1000)
        gateway.process.send_signal(signal.SIGTERM)
        assert rest_of(idle) == b""
        with pytest.raises(ConnectionRefusedError):
            gateway.socket()
        busy.sendall(get(table)[-3:])
        assert b"f:q" in rest_of(busy)
    assert gateway.process.wait() == 0


def test_sigterm_during_a_reply_lets_the_next_call_end(new_gateway, table):
    gateway = new_gateway()
    # More than the sockets hold, so the reply is still being written when the signal comes.
    gateway.connect().table(table).put("large", {"f:q": "v" * 9_000_000})
    with gateway.socket() as client:
        client.sendall(get(table, "large") + get(table) * 2)
        client.recv(1)
        gateway.process.send_signal(signal.SIGTERM)
        waiting.until(lambda: "stopping" in gateway.log.read_text(), "it has the signal")
        assert rest_of(client).count(b"f:q") == 2
    assert gateway.process.wait() == 0


def test_without_hbase_a_call_fails_and_names_the_cause(new_gateway):
    with socket.socket() as closed:
        closed.bind((HOST, 0))
        gateway = new_gateway("--timeout=0.3", uri=f"hbase+rpc://{HOST}:{closed.getsockname()[1]}")
        with pytest.raises(module("Hbase_thrift").IOError, match="cannot reach"):
            gateway.connect().tables()
    assert "cannot reach" in gateway.log.read_text()


def test_flags_that_cannot_work(hbase, gateway):
    command = HBaseCommand(hbase.uri, "gateway")
    assert "give a free --port" in command.refusal(f"--port={gateway.port}")
    assert "cannot listen on here" in command.refusal("--bind=here")
    assert "--tls-cert" in command.refusal(f"--tls-cert={__file__}", f"--tls-key={__file__}")
    for flag in (f"--tls-client-ca={__file__}", "--threads=0", "--port=70000"):
        assert flag.partition("=")[0] in command.refusal(flag, status=2)


def test_tls_admits_only_certified_clients(new_gateway, table, tmp_path):
    def certify(name, *options):
        made = f"req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -noenc -subj /CN={name}"
        files = ["-out", f"{name}.pem", "-keyout", f"{name}.key"]
        line = ["openssl", *made.split(), *files, *options]
        subprocess.run(line, cwd=tmp_path, check=True, capture_output=True)
        return tmp_path / f"{name}.pem", tmp_path / f"{name}.key"

    def connect(identity):
        context = ssl.create_default_context(cafile=authority)
        if identity:
            context.load_cert_chain(*identity)
        return context.wrap_socket(gateway.socket(), server_hostname=HOST)

    authority, _ = certify("ca", "-addext", "keyUsage=keyCertSign")
    signed = ["-CA", "ca.pem", "-CAkey", "ca.key", "-addext", f"subjectAltName=IP:{HOST}"]
    signed += ["-addext", "basicConstraints=CA:FALSE"]
    certificate, key = certify("gateway", *signed)
    gateway = new_gateway("--tls-cert", certificate, "--tls-key", key, "--tls-client-ca", authority)
    for identity in (None, certify("stranger")):
        with pytest.raises((ssl.SSLError, ConnectionError)), connect(identity) as client:
            is_served(client, table)
    with gateway.socket() as plain:
        plain.sendall(get(table))
        assert b"f:q" not in rest_of(plain)
    assert "TLS failed" in gateway.log.read_text()

    put = module("Hbase_thrift").Mutation(column="f:q", value="v" * 6_000_000)
    with connect(certify("client", *signed)) as client, client.makefile("rb") as replies:
        assert is_served(client, table)
        write = request("mutateRow", tableName=table, row="tls", mutations=[put])
        client.sendall(write + get(table, "tls"))
        assert replies.read(6_000_000).endswith(b"v" * 5_999_000)
