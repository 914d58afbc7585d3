"""A small gradebook export of each LMS, with `{}` where two students' marks go."""

from svmgrade.batch.ledger import StudentRecord

CANVAS = """\
Student,ID,SIS User ID,SIS Login ID,Section,Quiz (70),SVM (71),Current Score,Final Score (2026)
,,,,,,Manual Posting,,
    Points Possible,,,,,5.00,20.00,(read only),(read only)
"One, Student",101,0041,s1,"A, morning",4.00,{},80.00,16.00
"Twö, Student",102,0042,s2,B,=1+1,{},,
"Three, Student",103,0043,s3,B,1.50,EX,,
"Four, Student",104,0044,s4,B,,,,
"""
MOODLE = """\
\ufeffIdentifier,"Full name","Email address",Status,Grade,"Maximum grade","Grade can be changed",\
"Last modified (submission)","Last modified (grade)","Feedback comments"
"Participant 101","Student One",s1@example.org,Submitted,{},20.00,Yes,"Monday, 5 May",-,"a ""b""
c"
"Participant 102","Student Twö",s2@example.org,Submitted,{},20.00,Yes,-,-,
"Participant 104","Student Four",s4@example.org,"No submission",,20.00,Yes,-,-,
"""
BLACKBOARD = """\
\ufeff"Last Name","First Name","Username","Student ID","Last Access","Availability",\
"Total [Total Pts: up to 25 Score] |69","Notes [Total Pts: 0 Text] |70",\
"SVM [Total Pts: 20 Score] |71"
"One","Student","s1","0041","2026-05-05 10:00:00","Yes","4.00","","{}"
"Twö","Student","s2","0042","","Yes","","","{}"
"Four","Student","s4","0044","","Yes","","",""
"""
BRIGHTSPACE = """\
OrgDefinedId,Username,Last Name,First Name,SVM Points Grade <Numeric MaxPoints:20 Weight:10>,\
Calculated Final Grade Numerator,End-of-Line Indicator
#0041,#s1,One,Student,{},4,#
#0042,#s2,Twö,Student,{},,#
#0044,#s4,Four,Student,,,#
"""
EXPORTS = {"Canvas": CANVAS, "Moodle": MOODLE, "Blackboard": BLACKBOARD, "Brightspace": BRIGHTSPACE}

# What goes up to each LMS: who the two students are, and their marks.
UPLOADS = {
    "Canvas": """\
Student,ID,SIS User ID,SIS Login ID,Section,SVM (71)
    Points Possible,,,,,20.00
"One, Student",101,0041,s1,"A, morning",{}
"Twö, Student",102,0042,s2,B,{}
""",
    "Moodle": """\
\ufeffIdentifier,"Full name","Email address",Grade,"Maximum grade","Last modified (grade)"
"Participant 101","Student One",s1@example.org,{},20.00,-
"Participant 102","Student Twö",s2@example.org,{},20.00,-
""",
    "Blackboard": """\
\ufeff"Last Name","First Name","Username","Student ID","SVM [Total Pts: 20 Score] |71"
"One","Student","s1","0041","{}"
"Twö","Student","s2","0042","{}"
""",
    "Brightspace": """\
OrgDefinedId,Username,Last Name,First Name,SVM Points Grade <Numeric MaxPoints:20 Weight:10>,\
End-of-Line Indicator
#0041,#s1,One,Student,{},#
#0042,#s2,Twö,Student,{},#
""",
}


def canvas_export(cells, column="SVM (7)", points=2, first_id=101):
    """An export with these cells by login. The ids count up from `first_id`."""
    head = f"Student,ID,SIS Login ID,Section,{column}\nPoints Possible,,,,{points}\n"
    rows = (f"{n},{i},{n},A,{cell}\n" for i, (n, cell) in enumerate(cells.items(), first_id))
    return head + "".join(rows)


def students(platform):
    """The first two of the export, as that platform's download shows them."""
    if platform == "Blackboard":
        return [StudentRecord(name=f"n{n}", platform=platform, logins=(f"s{n}",)) for n in (1, 2)]
    return [
        StudentRecord(name=f"n{n}", platform=platform, number=f"10{n}", full_name=f"Student {name}")
        for n, name in ((1, "One"), (2, "Twö"))
    ]
