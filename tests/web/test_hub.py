"""As a managed service of a real JupyterHub. The visitor stands in for the hub's proxy."""

import os
import subprocess
import sys
from contextlib import suppress
from types import SimpleNamespace
from urllib.parse import urlsplit

import pytest
import requests

from tests.support import COMMAND, free_port, wait_for
from tests.web.site import ROSTER, Visitor, words

CONFIG = """
from jupyterhub.proxy import Proxy

class NoProxy(Proxy):
    should_start = False
    async def add_route(self, *route): pass
    async def delete_route(self, *route): pass
    async def get_all_routes(self): return {{}}

c.JupyterHub.proxy_class = NoProxy
c.JupyterHub.hub_bind_url = "http://127.0.0.1:{hub}"
c.JupyterHub.authenticator_class = "dummy"
c.Authenticator.allow_all = True
c.Authenticator.admin_users = {{"prof"}}
c.JupyterHub.services = [{{
    "name": "stats", "url": "http://127.0.0.1:{service}", "command": {command}, "cwd": "{cwd}",
    "oauth_no_confirm": True,
}}]
c.JupyterHub.load_roles = [{{"name": "user", "scopes": ["self", "access:services!service=stats"]}}]
"""


class Routed(requests.adapters.HTTPAdapter):
    def __init__(self, ports):
        super().__init__()
        self._ports = ports

    def send(self, request, **options):
        parts, routed = urlsplit(request.url), request.copy()
        port = self._ports["hub" if parts.path.startswith("/hub") else "service"]
        routed.url = parts._replace(netloc=f"127.0.0.1:{port}").geturl()
        return super().send(routed, **options)


@pytest.fixture
def hub(released, tmp_path):
    """Gives a function that logs a user in."""
    (released.root / "roster.csv").write_text(f"{ROSTER}JSmith1,J Student,A\n")
    released.run("roster", "roster.csv")
    released.configure("staff: {ta: assistant}")
    ports = {"hub": free_port(), "service": free_port()}
    config = CONFIG.format(**ports, command=[*COMMAND, "serve"], cwd=released.root)
    (tmp_path / "jupyterhub_config.py").write_text(config)
    site = SimpleNamespace(base=f"http://127.0.0.1:{ports['hub']}/services/stats/", desk=released)

    def visitor():
        (person := Visitor(site)).mount("http://", Routed(ports))
        return person

    def is_up():
        assert process.poll() is None, (tmp_path / "log").read_text()
        with suppress(requests.ConnectionError):
            return visitor().get("").ok

    def log_in(name, path="", person=None):
        form = (person := person or visitor()).get(path)
        assert "/hub/login" in form.url
        fields = {"username": name, "password": "any", "_xsrf": person.cookies["_xsrf"]}
        return person, person.post(form.url, data=fields, signed=False)

    with (
        (tmp_path / "log").open("w") as log,
        subprocess.Popen(
            [sys.executable, "-m", "jupyterhub"],
            cwd=tmp_path,
            env={"HOME": str(tmp_path), "PATH": os.defpath},
            stdout=log,
            stderr=log,
        ) as process,
    ):
        try:
            wait_for(is_up)
            yield log_in
        finally:
            process.terminate()


def test_the_hub_says_who_is_who(hub):
    ada, arrival = hub("ada", "assignments/medians")
    assert arrival.url.endswith("/services/stats/assignments/medians")
    ada.hand_in()
    assert "3 / 4" in ada.read("")
    assert ada.get("staff").status_code == 403
    assert ada.get("oauth_callback?code=x&state=y").status_code == 403
    assert ada.get("hub?next=//127.0.0.1/elsewhere").url.endswith("/services/stats/")

    assert hub("prof", "staff/access")[1].status_code == 200
    ta, arrival = hub("ta")
    assert (arrival.status_code, ta.get("staff/access").status_code) == (200, 403)
    assert "eve is not on this course's roster" in words(hub("eve")[1])

    ada.get(ada.site.base.replace("services/stats/", "hub/logout"))  # on a shared computer
    assert ada.send_files({"medians.ipynb": ada.site.desk.filled("x = 1")}).status_code == 401
    assert "JSmith1 Sign out" in words(hub("JSmith1", person=ada)[1])
