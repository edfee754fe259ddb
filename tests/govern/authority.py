"""An OAuth 2 server on oauthlib. A refresh token works once, and using it twice is noted."""

import time
from base64 import b64decode
from types import SimpleNamespace

from oauthlib.oauth2 import DeviceApplicationServer, RequestValidator, Server

from tests import support

SECRET = "client-secret-0123456789"


class Authority(RequestValidator):
    def __init__(self):
        self.lifetime, self.down, self.denied = 3600, False, False
        self.codes, self.access, self.refresh = {}, {}, set()
        self.grants, self.reused, self.polls, self.issued = [], 0, 0, []
        self.oauth = Server(self, token_expires_in=lambda _: self.lifetime)
        self.devices = DeviceApplicationServer(self, "http://127.0.0.1/enter", interval=0.01)
        self.server = support.Server(self.answer)
        self.url = self.server.url

    def answer(self, seen):
        asked = (self.url + seen.target, seen.method, seen.body.decode(), dict(seen.headers))
        if seen.path == "/.well-known/oauth-authorization-server":
            paths = {"token": "token", "authorization": "authorize", "device_authorization": "device"}
            return {f"{name}_endpoint": f"{self.url}/{path}" for name, path in paths.items()}
        if seen.path == "/authorize":
            headers, _, status = self.oauth.create_authorization_response(*asked, scopes=["read"])
            return status, b"", headers
        if seen.path == "/device":
            return self.devices.create_device_authorization_response(*asked)[1]
        if seen.path == "/token":
            if self.down:
                return 503, b"down"
            time.sleep(0.05 * (b"refresh_token" in seen.body))  # long enough for every racer to arrive
            _, body, status = self.oauth.create_token_response(*asked)
            return status, body.encode()
        return {} if self.oauth.verify_request(*asked, scopes=["read"])[0] else (401, {})

    def client_authentication_required(self, request):
        return request.client_id != "app"

    def authenticate_client(self, request):
        basic = b64decode(request.headers.get("Authorization", "")[6:]).decode()
        request.client = SimpleNamespace(client_id="service")
        return basic == f"service:{SECRET}" or request.client_secret == SECRET

    def authenticate_client_id(self, client_id, request):
        request.client = SimpleNamespace(client_id=client_id)
        return client_id == "app"

    validate_client_id = authenticate_client_id

    def validate_redirect_uri(self, client_id, redirect_uri, request):
        return redirect_uri.startswith("http://127.0.0.1:")

    def confirm_redirect_uri(self, client_id, code, redirect_uri, client, request):
        return self.codes[code].redirect_uri == redirect_uri

    def save_authorization_code(self, client_id, code, request):
        self.codes[code["code"]] = request

    def validate_code(self, client_id, code, client, request):
        request.scopes = ["read"]
        return code in self.codes

    def invalidate_authorization_code(self, client_id, code, request):
        del self.codes[code]

    def get_code_challenge(self, code, request):
        return self.codes[code].code_challenge

    def get_code_challenge_method(self, code, request):
        assert self.codes[code].code_challenge_method == "S256"
        return "S256"

    def validate_device_code(self, client_id, code, request):
        self.polls += 1
        request.user, request.scopes = "me", ["read"]
        return "access_denied" if self.denied else "authorized" if self.polls > 2 else "authorization_pending"

    def validate_refresh_token(self, refresh_token, client, request):
        if refresh_token not in self.refresh:
            self.reused += 1
            return False
        self.refresh.remove(refresh_token)
        return True

    def save_bearer_token(self, token, request):
        self.grants.append(request.grant_type.rpartition(":")[2])
        self.access[token["access_token"]] = time.time() + token["expires_in"]
        self.refresh |= {token.get("refresh_token")} - {None}
        self.issued += [token[name] for name in ("access_token", "refresh_token") if name in token]

    def validate_bearer_token(self, token, scopes, request):
        return self.access.get(token, 0) > time.time()

    def get_default_scopes(self, *_):
        return ["read"]

    get_original_scopes = get_default_scopes

    def yes(self, *_):
        return True

    is_pkce_required = validate_scopes = validate_response_type = validate_grant_type = yes
