"""What the attributes of the CF conventions say on the way in, and should say on the way out."""
