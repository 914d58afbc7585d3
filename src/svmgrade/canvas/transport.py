"""Carries every request: adds the token for Canvas alone, and waits when Canvas throttles."""

import os
import re
import sys
import time
from http import HTTPStatus
from typing import Any

from requests import PreparedRequest, Response
from requests.adapters import HTTPAdapter

from svmgrade.canvas.address import require_encryption, site_of
from svmgrade.errors import SvmgradeError

TOKEN_VARIABLE = "CANVAS_TOKEN"
_TIMEOUT_SECONDS = 120
_PAUSES = (0.5, 1, 2, 4, 8, 15, 30, 60, 60, 60, 60)  # in seconds, five minutes in all


class CanvasTransport(HTTPAdapter):
    """Sends requests, and adds the token. Each step of a redirect passes through `send`."""

    def __init__(self, site: str) -> None:
        super().__init__()
        self._site, self._token = site, os.environ.get(TOKEN_VARIABLE, "").strip()
        if not re.fullmatch(r"[!-~]+", self._token):
            raise SvmgradeError(
                f"Set the environment variable {TOKEN_VARIABLE} to your access token and nothing "
                "else. Canvas makes one under Account, Settings, New Access Token."
            )

    def send(self, request: PreparedRequest, *args: Any, **options: Any) -> Response:
        require_encryption(request.url or "")
        request.headers.pop("Authorization", None)
        if site_of(request.url or "") == self._site:
            request = request.copy()
            request.headers["Authorization"] = f"Bearer {self._token}"
        options["timeout"] = _TIMEOUT_SECONDS
        for pause in _PAUSES:
            response = super().send(request, *args, **options)
            if not _is_throttled(response):
                return response
            response.close()
            print(f"Canvas limits our requests. Waiting {pause} s.", file=sys.stderr)
            time.sleep(pause)
        raise SvmgradeError("Canvas still limits our requests. Run the command again later.")


def _is_throttled(response: Response) -> bool:
    """Whether the rate limit is reached. Older Canvas says so with 403, not 429."""
    if response.status_code == HTTPStatus.FORBIDDEN:
        return b"Rate Limit Exceeded" in response.content
    return response.status_code == HTTPStatus.TOO_MANY_REQUESTS
