"""Starting the server."""

import os
import socket
import threading
import time

from core.errors import LightboxError
from core.imaging.limits import MAX_BYTES
from core.jobs import worker
from core.progress import Progress, silent
from core.settings import Settings
from core.workflows.accounts import first_admin
from core.workflows.examples import examples
from core.workflows.home import Home
from core.workflows.live_models import LiveModels
from webapp import uploads

_QUEUE_LIMIT = 64
_VISITORS_REMEMBERED = 500  # Gradio keeps what each was last shown in memory.


def serve(host: str | None, port: int, progress: Progress = silent) -> None:
    """Open the page at once, and load models and examples behind it."""
    on_space = "SPACE_ID" in os.environ
    host = host or ("0.0.0.0" if on_space else "127.0.0.1")
    _check_free(host, port)
    home, settings = Home(), Settings.load()
    password = settings.admin_password and settings.admin_password.get_secret_value()
    link = first_admin(home, settings.admin_name, password or None)
    models = LiveModels(home, progress)
    home.uploads.mkdir(exist_ok=True)
    # Gradio reads these as it is imported.
    os.environ |= {"GRADIO_TEMP_DIR": str(home.uploads), "GRADIO_ANALYTICS_ENABLED": "False"}
    from starlette.middleware import Middleware

    from webapp import auth, guards
    from webapp.components.shell import launch_options
    from webapp.pages.compare import ComparePage
    from webapp.staff import staff_app

    guards.refuse_addresses()
    page = ComparePage(models, home)
    blocks = page.blocks.queue(max_size=_QUEUE_LIMIT, api_open=False)
    middleware = [
        Middleware(auth.Gate, staff_app(home, models), home),
        Middleware(guards.ClosedRoutes),
        Middleware(uploads.PrivateUploads, home.uploads),
    ]
    blocks.launch(
        server_name=host,
        server_port=port,
        prevent_thread_lock=True,
        quiet=True,
        share=False,
        show_error=False,
        ssr_mode=False,
        mcp_server=False,
        run_history=False,
        enable_monitoring=False,
        state_session_capacity=_VISITORS_REMEMBERED,
        # Above the decoder's limit, so that a file just past it spoils only its own row.
        max_file_size=2 * MAX_BYTES,
        app_kwargs={"middleware": middleware, "routes": page.routes},
        **launch_options(),
    )
    if link and on_space:  # Whose log other people may read.
        print("There is no admin. To make one, set the secret LIGHTBOX_ADMIN_PASSWORD.")
    elif link:
        print(f"Make the first admin with this one-time link: {blocks.local_url}welcome/{link}")
    print(f"Lightbox is at {blocks.local_url}", flush=True)
    found = examples(home, settings.examples)
    threading.Thread(target=page.add_examples, args=[found], daemon=True).start()
    models.start()
    _keep_house(home, models, settings.worker)


def _keep_house(home: Home, models: LiveModels, with_worker: bool) -> None:
    """For as long as the server runs: sweep uploads, follow promotions, keep a worker alive."""
    process = None
    try:
        while True:
            if with_worker and not (process and process.is_alive()):
                process = worker.start(home)
            uploads.sweep(home.uploads)
            models.current()
            time.sleep(10)
    finally:
        if process:
            process.kill()


def _check_free(host: str, port: int) -> None:
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        socket.create_server((host.strip("[]"), port), family=family).close()
    except OSError as error:
        cause = os.strerror(error.errno) if error.errno and error.errno > 0 else "unknown host"
        raise LightboxError(
            f"Cannot serve on {host}:{port}: {cause}. See --host and --port."
        ) from error
