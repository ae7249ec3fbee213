import subprocess

from harness.scripts import SCRIPTS


def test_configuring_again_changes_no_command(tmp_path):
    """Otherwise a script that builds would link the engine anew under running tests."""

    def commands():
        configure = ["cmake", "-S", SCRIPTS.parent, "-B", tmp_path, "--preset", "default"]
        subprocess.run(configure, check=True, capture_output=True)
        return subprocess.check_output(["ninja", "-C", tmp_path, "-t", "commands"], text=True)

    first = commands()
    assert "ha_hbase.so" in first
    assert commands() == first
