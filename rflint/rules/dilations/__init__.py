"""RF2xx: dilations that leave holes."""
