"""The real EnergyPlus engine as a plant."""
