"""Certificates for a MariaDB or MySQL on this machine."""

import subprocess


def self_signed(path):
    """For 127.0.0.1. Its key gets the same name, with the suffix .key."""
    command = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes"
    names = "-subj /CN=127.0.0.1 -addext subjectAltName=IP:127.0.0.1"
    files = ["-keyout", path.with_suffix(".key"), "-out", path]
    subprocess.run([*command.split(), *names.split(), *files], check=True, capture_output=True)
    return path
