"""What every other folder shares: the dataclasses, the protocols, comfort, reward and errors."""
