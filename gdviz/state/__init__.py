"""Application state and controllers: QObjects that use no widgets."""
