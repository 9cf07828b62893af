package discover

import (
	"strings"
	"unicode"
	"unicode/utf8"
)

// These lists, written by a model, need hold only enough common names for a
// field of people to stand out from one of products or places.
var (
	givenNames = setOf(`aaron abdul adam adrian ahmed aisha akira alan albert alejandro alessandro alex alexander alexandra alexei ali
		alice alicia amanda amelia amina amir amit amy ana ananya anders andre andrea andreas andrew angela anil anita ann anna anne anthony
		antonio arjun arthur ashley astrid ava barbara beatriz ben benjamin beth betty bob brandon brenda brian bruce bruno camille carl carla
		carlos carmen carol caroline carolyn catherine charles charlie charlotte chiara chloe chris christian christina christine christopher
		claire clara claudia craig cynthia dan daniel daniela dave david deborah debra deepak denis dennis diana diane diego dmitri donald
		donna dorothy douglas dylan edward elena elizabeth ella ellen emily emma eric erik erin ethan eva eve evelyn fatima felix fernando
		francesca francesco francisco francois frank gabriel gary george giovanni giulia giuseppe grace greg gregory hannah hans harry
		haruto hassan heather heidi helen helena henry hiroshi hugo ian ibrahim igor ingrid irina isabel isabella ivan jack jacob jacqueline
		jacques james jan jane janet jason javier jean jeff jeffrey jennifer jeremy jerry jessica jim joan joanna joao joe johan johanna
		john jonas jonathan jorge jose joseph joshua joyce juan judith judy julia julian julie jurgen justin karen karl kate katherine
		kathleen kathryn katarzyna keith kelly kenji kenneth kevin kimberly klaus kyle larry lars laura lauren lea lena leo leon liam linda
		lisa lucas lucia lucy luca luis lukas luke manuel marc marco margaret maria marie mario mark marta martha martin mary mateo
		matteo matthew maya megan mehmet melissa mia michael michel michelle miguel mike mohamed mohammed monica muhammad nancy natalia
		natalie nathan neha nicholas nicolas nicole nina noah olga oliver olivia omar oscar pablo pamela paolo patricia patrick paul paula
		pedro peter philip philippe pierre piotr pooja priya rachel rafael rahul raj ravi raymond rebecca ricardo richard robert roberto
		roger ronald ruth ryan sabine sam samantha samuel sandra sanjay sara sarah scott sean sebastian sergei sergio sharon shirley silvia
		simon sofia sophia sophie stefan stephanie stephen steve steven susan sven tatiana teresa thomas tiffany tim timothy tom tomasz
		tyler ursula valentina victor vikram vincent vladimir walter wei wendy william wolfgang yuki yusuf zachary zoe`)
	surnames = setOf(`adams allen anderson andersson baker becker bernard bianchi campbell carter chen choi clark collins cooper costa
		cruz davies davis diaz doe dubois dupont edwards evans fernandez ferrari fischer flores garcia gomez gonzalez gupta hansen harris
		hernandez hoffmann huang hughes ivanov jackson jansen jensen johansson johnson jones khan kim kowalski kumar lee lewis li lin liu
		lopez martinez meyer miller mitchell moore morales moreau morgan morris muller murphy nelson nguyen nielsen novak nowak okafor
		oliveira parker patel perez pereira peterson phillips ramirez reyes rivera roberts robinson rodriguez rogers romero rossi russo
		sanchez santos sato schmidt schneider sharma silva singh smith stewart suzuki takahashi tanaka taylor thompson torres tran turner
		wagner walker wang watanabe watson weber williams wilson wong wright wu xu yang yilmaz zhang zhao zhou`)
	particles = setOf("de del della der den di da do dos du la le van von bin al el y")
)

const chineseSurnames = "王李张刘陈杨黄赵吴周徐孙马朱胡郭何林罗高郑梁谢宋唐许韩邓冯曹彭曾肖田董潘袁蔡蒋余于杜叶程魏苏吕丁任卢姚沈钟姜崔谭陆范汪廖石金韦贾夏付方邹熊白孟秦邱侯江尹薛闫段雷龙黎史陶贺毛郝顾龚邵万覃武钱戴严欧莫孔向汤張劉陳楊黃趙吳孫"

func isPersonsName(word string) bool { return givenNames()[word] || surnames()[word] }

// nameShape says how far a few words look like a person's name.
func nameShape(text string) (s shapes) {
	if first, _ := utf8.DecodeRuneInString(text); unicode.Is(unicode.Han, first) {
		last, _ := utf8.DecodeLastRuneInString(text)
		if n := utf8.RuneCountInString(text); (n == 2 || n == 3) && strings.ContainsRune(chineseSurnames, first) && !strings.ContainsRune("省市区县州额号型式法量度间期色码", last) {
			s = 1<<fullName | 1<<knownName
			if strings.ContainsRune("王李张刘陈杨赵吴徐孙朱胡郭郑冯邓", first) {
				s |= 1 << plainName
			}
		}
		return s
	}
	parts := strings.Fields(text)
	if len(parts) > 4 {
		return 0
	}
	capitals := len(parts) > 1
	for _, part := range parts {
		first, _ := utf8.DecodeRuneInString(part)
		capitals = capitals && (unicode.IsUpper(first) || particles()[part])
		if isPersonsName(fold(strings.TrimRight(part, ",."))) {
			if s.has(knownName) {
				s |= 1 << plainName
			}
			s |= 1 << knownName
		}
	}
	if capitals {
		s |= 1 << fullName
	}
	return s
}
