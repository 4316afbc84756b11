"""What the engine does in the outside world for a room: service calls and mail."""
