"""From the names in a grid, built in or from plug-ins, to what they stand for."""
