"""Times what users call, beside a peer or a limit."""
