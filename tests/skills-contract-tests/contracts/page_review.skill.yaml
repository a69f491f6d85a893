name: page_review
description: Asks for a review.
prompt: true
read_only: true
input_schema: { type: object }
output_schema:
  type: array
  items: { x-skills-type: message }
