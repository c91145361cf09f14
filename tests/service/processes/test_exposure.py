"""A service that listens beyond loopback, as in a container. The tests connect through loopback."""

import json
import re
import socket
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import httpx
import pytest
from pydantic import ValidationError

from maxmargin_service import settings as settings_module
from maxmargin_service.settings import Settings
from tests.service.harness import PATIENCE_S, ROOT, environment, ok, problem

DOCKERFILE = (ROOT / "docker" / "Dockerfile").read_text().replace("\\\n", "")
EVERYWHERE = {"host": "0.0.0.0", "workers": 0}


def service_links(prefix):
    """What Kubernetes sets for a Service with one named port, less our prefix."""
    address = "tcp://127.0.0.1:80"
    links = {"service_host": "127.0.0.1", "service_port": 80, "service_port_http": 80}
    links |= {"port": address, "port_80_tcp": address, "port_80_tcp_proto": "tcp"}
    links |= {"port_80_tcp_port": 80, "port_80_tcp_addr": "127.0.0.1"}
    return {prefix + name: value for name, value in links.items()}


def models(service, key):
    return service.get("/v1/models", headers={"Authorization": f"Bearer {key}"})


def health_check(**settings):
    _, *arguments = json.loads(re.search(r"HEALTHCHECK .* CMD (.*)", DOCKERFILE)[1])
    command = [sys.executable, *arguments]
    return subprocess.run(command, env=environment(**settings), timeout=PATIENCE_S).returncode


@pytest.fixture
def keys_of(tmp_path):
    from maxmargin_service.processes.admin_key import with_admin_key

    def keys(address, **given):
        return with_admin_key(Settings(home=tmp_path, **given), address).api_keys

    return keys


@pytest.mark.slow
def test_beyond_loopback_a_key_is_made_printed_and_kept(own_service):
    own_service.settings = EVERYWHERE | {"api_keys": "", "predict_keys": "", "open": ""}
    service = own_service.start("--api-processes", "2")
    problem(service.get("/v1/models"), 401)
    path = service.home / "admin-key"
    key = path.read_text().strip()
    assert (service.log.count(key), path.stat().st_mode & 0o777) == (1, 0o600)
    for _ in range(10):  # on new connections, which either process may take
        headers = {"Authorization": f"Bearer {key}", "Connection": "close"}
        ok(service.get("/v1/models", headers=headers))
    assert health_check(port=service.base_url.port) == 0

    service.kill()
    service.start()
    ok(models(service, key))
    problem(models(service, key[:-1]), 401)
    assert key not in service.log
    assert str(path) in service.log


@pytest.mark.slow
def test_an_operator_can_open_it(own_service):
    own_service.settings = EVERYWHERE | {"open": "true"}
    service = own_service.start()
    ok(service.get("/v1/models"))
    assert service.log.count("NO AUTHENTICATION") == 1
    assert not (service.home / "admin-key").exists()


@pytest.mark.slow
def test_an_api_process_without_a_supervisor_is_closed_too(tmp_path):
    with socket.create_server(("0.0.0.0", 0)) as listener:
        command = [sys.executable, "-m", "maxmargin_service", "api", "--socket"]
        with subprocess.Popen(
            [*command, str(listener.fileno())],
            env=environment(home=tmp_path),
            pass_fds=[listener.fileno()],
            stdin=subprocess.PIPE,  # whose closing stops it
        ):
            url = f"http://127.0.0.1:{listener.getsockname()[1]}/v1/models"
            problem(httpx.get(url, timeout=PATIENCE_S, trust_env=False), 401)


def test_when_a_key_is_made_and_when_it_counts(keys_of, tmp_path):
    assert keys_of("127.0.0.1") == keys_of("::1") == keys_of("::", open=True) == ()
    assert keys_of("0.0.0.0", predict_keys="reader") == ()
    assert keys_of("0.0.0.0", api_keys="given") == ("given",)
    assert list(tmp_path.iterdir()) == []

    [made] = keys_of("::")
    assert keys_of("192.0.2.1") == keys_of("127.0.0.1", predict_keys="reader") == (made,)
    assert keys_of("0.0.0.0", api_keys="given") == ("given",)
    assert keys_of("127.0.0.1") == keys_of("::", open=True) == ()


def test_services_that_find_an_empty_key_file_agree_on_a_new_key(keys_of, tmp_path, capsys):
    (tmp_path / "admin-key").write_text("\n")
    with ThreadPoolExecutor(8) as threads:
        [(key,)] = set(threads.map(keys_of, 8 * ["0.0.0.0"]))
    assert (len(key), capsys.readouterr().out.count(key)) == (64, 1)


def test_a_machine_of_a_cluster_says_that_its_key_is_its_own(keys_of, caplog):
    assert keys_of("0.0.0.0", database_url="postgresql://localhost/shared")
    assert "the same MAXMARGIN_API_KEYS" in caplog.text


@pytest.mark.parametrize("name", ["docker-compose.yml", "docker-compose.cluster.yml"])
def test_compose_is_open_and_publishes_only_on_loopback(name):
    text = (ROOT / name).read_text()
    assert "MAXMARGIN_OPEN: ${MAXMARGIN_OPEN:-true}" in text
    assert re.findall(r'ports:\n +- "(.*)".*\n(?! +-)', text) == ["127.0.0.1:8000:8000"]


def test_the_image_is_not_open_and_sends_no_telemetry():
    variables = dict(re.findall(r"(\w+)=(\S+)", re.search(r"^ENV .*", DOCKERFILE, re.M)[0]))
    assert variables["ORT_DISABLE_TELEMETRY"] == "1"
    assert "MAXMARGIN_OPEN" not in variables


def test_a_kubernetes_service_changes_no_setting(monkeypatch):
    plain = Settings()
    for prefix in ("", "database_", "api_"):
        for name, value in service_links(prefix).items():
            monkeypatch.setenv(f"MAXMARGIN_{name.upper()}", str(value))
    assert Settings() == plain
    names = (f"MAXMARGIN_{name.upper()}" for name in Settings.model_fields)
    assert list(filter(settings_module.SERVICE_LINK.fullmatch, names)) == ["MAXMARGIN_PORT"]
    with pytest.raises(ValidationError, match="port"):
        Settings(port="eighty")


@pytest.mark.slow
def test_processes_start_beside_kubernetes_services(own_service):
    own_service.settings = service_links("") | service_links("database_") | {"wokers": 2}
    service = own_service.start("--workers", "0")
    service.spawn("worker")
    service.train(x=[[1], [2]], y=[0, 1])
    assert set(re.findall(r"(\w+) is not a setting", service.log)) == {"MAXMARGIN_WOKERS"}
