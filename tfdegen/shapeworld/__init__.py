"""ShapeWorld."""
