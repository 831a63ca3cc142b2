"""Gives each test a machine of its own, with a stand-in model."""

import socket
from collections.abc import Iterator
from pathlib import Path

import pytest
from machine import Machine
from model import Model


@pytest.fixture
def machine(tmp_path: Path) -> Iterator[Machine]:
    interfaces = [name for _, name in socket.if_nameindex()]
    assert not any(name.startswith(("eth", "en", "wl")) for name in interfaces), "agents may reach only loopback"
    with Model() as model:
        yield Machine(tmp_path, model)
        model.shutdown()
