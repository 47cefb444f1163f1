"""The theme, styles and scripts of the page that Gradio draws."""

from typing import Any

import gradio as gr

from webapp.components.html import STATIC


def launch_options() -> dict[str, Any]:
    # The device's own fonts: the page asks no other site for anything.
    theme = gr.themes.Base(
        primary_hue="sky",
        neutral_hue="slate",
        radius_size="lg",
        font=["Inter", "ui-sans-serif", "system-ui", "sans-serif"],
        font_mono=["ui-monospace", "monospace"],
    ).set(body_background_fill="#f4f6f9", body_background_fill_dark="#0b111b")
    styles = "".join((STATIC / name).read_text("utf-8") for name in ("base.css", "compare.css"))
    script = "".join((STATIC / name).read_text("utf-8") for name in ("compare.js", "offer.js"))
    return {
        "theme": theme,
        "head": f"<style>{styles}</style><script>{script}</script>",
        "favicon_path": STATIC.with_name("templates") / "icon.svg",
        "footer_links": ["api"],
    }
