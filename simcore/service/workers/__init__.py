"""What happens outside requests: the queue, and the processes that do the work."""
