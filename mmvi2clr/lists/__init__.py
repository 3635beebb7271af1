"""From a user's folder or table to a `VideoList`. In reading order:

videos      what the user names, and the options
reading     each path is a folder, a video, a tool's file or a plain table
folders     the videos in a folder, and the file that a listed name stands for
formats/    a reader for each tool; annotations turns what they yield into entries
tables      any other list, by way of cells or records, columns, times and labels
entries     a row of any of these, and how a later list corrects an earlier one
cutting     segments are checked against their files, and cut into windows
video_list  the result, with its sources and class numbers

writing and csv_files go the other way.
"""
