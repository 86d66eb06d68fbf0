"""SavedModels: graphs with their weights, assets and signatures."""
