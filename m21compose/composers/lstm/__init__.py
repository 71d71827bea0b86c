"""The LSTM over shape and height."""
