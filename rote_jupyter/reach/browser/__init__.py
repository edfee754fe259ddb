"""A browser page that a workspace's calls share. Playwright runs in a process of its own, the keeper."""
