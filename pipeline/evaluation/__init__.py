"""How well the methods tell coherent texts from worse ones, and agree with readers."""
