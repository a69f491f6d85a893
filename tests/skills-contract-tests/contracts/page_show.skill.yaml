name: page_show
title: Show a page
description: Shows a page.
input_schema: { type: object }
output_schema: { x-skills-type: content }
