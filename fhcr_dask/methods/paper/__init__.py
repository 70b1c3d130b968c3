"""The methods of Liedtka and McDowell (2018), and those that they compare with."""
