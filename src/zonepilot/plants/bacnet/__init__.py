"""A real building over BACnet/IP, and a simulated device to rehearse on."""
