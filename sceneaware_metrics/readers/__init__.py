"""Files and in-memory objects become checked tables. Only this package opens inputs."""
