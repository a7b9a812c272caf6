"""A company's own tools, through the Model Context Protocol."""
