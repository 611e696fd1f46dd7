"""`seatrial chat`: the editor, the slash commands and the transcript."""
