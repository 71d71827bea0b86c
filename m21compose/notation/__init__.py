"""From files and Streams to Pieces, and from Pieces back to notation."""
