"""Serves the pages. They hold no data, so they need no key."""

from pathlib import Path

from fastapi import APIRouter, Request, Response
from fastapi.responses import FileResponse

from simcore import reports
from simcore.reports.theme import THEME
from simcore.service.http_errors import not_found
from simcore.service.store.store import flags

router = APIRouter(include_in_schema=False)

_FOLDER = Path(__file__).parent
_STATIC = _FOLDER / "static"
_TYPES = {".css": "text/css", ".js": "text/javascript", ".svg": "image/svg+xml"}
_FILES = {
    **{f.relative_to(_STATIC).as_posix(): f for f in _STATIC.rglob("*") if f.suffix in _TYPES},
    "report.css": Path(reports.__file__).with_name("page.css"),
    "flow-viewer.css": Path(reports.__file__).with_name("flow_viewer.css"),
}
_POLICY = {
    "Content-Security-Policy": "default-src 'none'; script-src 'self'; style-src 'self'; "
    "img-src 'self' data:; connect-src 'self'; base-uri 'none'; form-action 'none'; "
    "frame-ancestors 'none'; require-trusted-types-for 'script'; trusted-types report"
}


@router.api_route("/", methods=["GET", "HEAD"])
def read_page(request: Request) -> Response:
    with request.app.state.service.store.db.read() as db:
        name, status = ("index.html", 200) if flags(db).ui_scaleup_beta else ("closed.html", 403)
    return Response((_FOLDER / name).read_bytes(), status, _POLICY, "text/html")


@router.get("/static/theme.css")
async def read_theme() -> Response:
    """The report's colours."""
    light, dark = ("".join(f"--{k}:{pair[i]};" for k, pair in THEME.items()) for i in (0, 1))
    rules = (
        f":root{{color-scheme:light;{light}}}"
        f"@media screen and (prefers-color-scheme:dark){{:root{{color-scheme:dark;{dark}}}}}"
    )
    return Response(rules, media_type="text/css")


@router.get("/static/{name:path}")
async def read_static(name: str) -> Response:
    if (file := _FILES.get(name)) is None:
        raise not_found("file")
    return FileResponse(file, media_type=_TYPES[file.suffix])
