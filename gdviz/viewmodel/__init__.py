"""Values that views draw, computed from a scene. This package does not import Qt."""
