"""From a sentence to a workflow.

No model writes a statechart. Code cuts the sentence into clauses, the model says what each one
is and which values it yields, and that outline is compiled and taken through the gates.
"""
