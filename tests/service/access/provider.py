"""A real OpenID Connect provider, Debian's glewlwyd, on loopback and with a database of its own."""

import json
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path
from urllib.parse import parse_qs, urlsplit

import httpx2
import pytest
from joserfc.jwk import RSAKey

from tests.service.servers import Server

SCHEMA = Path("/usr/share/dbconfig-common/data/glewlwyd/install/sqlite3")
CLIENT_SECRET = "only-for-tests"
PASSWORD = "password"  # the schema gives it to the first administrator


class Provider(Server):
    def __init__(self, callback):
        self.program = shutil.which("glewlwyd") or pytest.skip("needs Debian's glewlwyd package")
        self.callback = callback

    @property
    def issuer(self):
        return f"{self.url}/api/oidc"

    def prepare(self):
        self.url = f"http://127.0.0.1:{self.port}"
        with closing(sqlite3.connect(self.folder / "provider.db")) as database:
            database.executescript(f"PRAGMA synchronous=OFF; {SCHEMA.read_text()}")
        modules = {"user": "user", "client": "client", "user_auth_scheme": "scheme", "plugin": "plugin"}
        settings = {
            "port": self.port,
            "bind_address": "127.0.0.1",
            "external_url": self.url,
            "login_url": "login.html",
            "api_prefix": "api",
            "log_mode": "console",
            "cookie_secure": 0,
            "hash_algorithm": "SHA512",
            **{f"{kind}_module_path": f"/usr/lib/glewlwyd/{folder}" for kind, folder in modules.items()},
        }
        lines = [f"{name} = {json.dumps(value)}" for name, value in settings.items()]
        lines.append('database = { type = "sqlite3"; path = "provider.db"; }')
        (self.folder / "provider.conf").write_text("\n".join(lines) + "\n")

    def command(self):
        return [self.program, "--config-file", "provider.conf"]

    def answers(self):
        try:
            return httpx2.get(f"{self.url}/config", trust_env=False).is_success
        except httpx2.TransportError:
            return False

    def session_of(self, name):
        session = httpx2.Client(base_url=f"{self.url}/api", trust_env=False, timeout=60)
        session.post("/auth/", json={"username": name, "password": PASSWORD}).raise_for_status()
        return session

    def configure(self):
        key = RSAKey.generate_key(2048)
        groups = {"name": "groups", "user-property": "groups", "type": "string", "mandatory": True}
        parameters = {
            "iss": self.issuer,
            "jwt-type": "rsa",
            "jwt-key-size": "256",
            "key": key.as_pem(private=True).decode(),
            "cert": key.as_pem(private=False).decode(),
            "jwks-show": True,
            "access-token-duration": 600,
            "refresh-token-duration": 600,
            "code-duration": 600,
            "auth-type-code-enabled": True,
            "auth-type-refresh-enabled": True,
            "pkce-allowed": True,
            "pkce-required": True,
            "subject-type": "public",
            "name-claim": "mandatory",
            "claims": [groups],
            "allowed-scope": ["openid"],
            "scope": [],
        }
        client = {
            "client_id": "echofuse",
            "confidential": True,
            "password": CLIENT_SECRET,
            "redirect_uri": [self.callback],
            "authorization_type": ["code"],
            "token_endpoint_auth_method": ["client_secret_basic"],
            "scope": [],
        }
        with closing(self.session_of("admin")) as admin:
            users = admin.get("/mod/user/database").json()
            users["parameters"]["data-format"]["groups"] = {"multiple": True, "read": True, "write": True}
            admin.put("/mod/user/database", json=users).raise_for_status()
            admin.put("/mod/user/database/reset").raise_for_status()
            added = admin.post(
                "/mod/plugin/", json={"module": "oidc", "name": "oidc", "parameters": parameters}
            )
            assert added.is_success, added.text
            admin.post("/client/", json=client).raise_for_status()

    def enrol(self, username, name, groups):
        """Add a person, or change their name and groups."""
        person = {"username": username, "name": name, "groups": groups, "scope": ["openid"], "enabled": True}
        with closing(self.session_of("admin")) as admin:
            if admin.get(f"/user/{username}").is_success:
                admin.put(f"/user/{username}", json=person).raise_for_status()
            else:
                admin.post("/user/", json=person | {"password": PASSWORD}).raise_for_status()

    def authorise(self, address, username):
        """Sign in at the provider as its pages would, and return where it sends the browser back to."""
        with closing(self.session_of(username)) as session:
            session.put("/auth/grant/echofuse", json={"scope": "openid"}).raise_for_status()
            back = session.get(f"{address}&g_continue").headers["Location"]
        assert "code" in parse_qs(urlsplit(back).query), back
        return back
