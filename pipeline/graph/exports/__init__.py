"""Document graphs as DGL, NumPy, GraphML and py2neo objects."""
