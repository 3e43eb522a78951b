"""What a presentation computes, worked out ahead and for any back end."""
