"""Agents that look things up: in files, on the web, in videos.

surfer                              what they share: an assistant with tools and sight
files                               `FileSurfer`
web, browsing                       `MultimodalWebSurfer`, and its tools
browser, chromium, view             the tab that those drive, its start, and its page as text
video, watching, media              `VideoSurfer`, its tools, and the file that those read
"""
