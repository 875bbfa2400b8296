"""Thermostats, weather, a meter and prices, through the REST API of Home Assistant."""
