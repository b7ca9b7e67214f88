"""Generic widgets that do not depend on the document."""
