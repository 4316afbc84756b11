"""What operations answer. The clients load these, so they need neither trio nor pydantic."""
