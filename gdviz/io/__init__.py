"""Reading and writing tables, scenes, lessons and exports. It imports no Qt."""
