"""The reader of a user's ratings. A few things are true of any study, and it stops where one of them is not.

1. One rating per rater, picture and scale, over all files together.
2. Trials have raters, and raters differ.
3. A scale is known by name, or named.
4. Words are not numbers.
5. Everything is accounted for: each file, column and row is used, or listed with a reason.

`load` leads through the steps: `sheets` makes tables of text, `picture_names` finds each row's picture, `columns` turns
rated cells into entries, `values` makes numbers of them, `rows` decides which count and holds them to rules 1 and 2,
and `means` adds them up. `platforms` and `words` hold what is known beforehand.
"""
