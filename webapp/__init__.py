"""The pages and the API. No other package imports Gradio."""
