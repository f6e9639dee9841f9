"""The local page and the scoring service, on FastAPI and uvicorn."""
