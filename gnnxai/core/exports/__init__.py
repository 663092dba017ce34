"""An explanation as a frame, a graph, a PyG object or a picture. `Explanation` documents each."""
