"""The default model: a reader, each sentence's fit, and a graph network over both."""
